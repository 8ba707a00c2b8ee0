site_name: cvxreg
exclude_docs: |
  *.py
  __pycache__/
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: google
            extensions: [docs/shared_arguments.py]
            show_root_heading: true
            show_source: false
            show_bases: false
            heading_level: 3
            members_order: source
nav:
  - index.md
  - Formulate: [models.md, custom.md, functions.md, selection.md]
  - Verify: [verify.md, certificate.md, audit.md]
  - Study: [compare.md, study.md]
  - Reference: [files.md, tools.md, theory.md, solvers.md, performance.md, extending.md, api.md]
