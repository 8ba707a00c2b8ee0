"""The API page is made from the source text, which lacks what `shares_arguments` adds."""

import inspect

import griffe


class SharedArguments(griffe.Extension):
    def on_instance(self, *, obj, **_):
        decorators = getattr(obj, "decorators", None) or ()
        if any(each.callable_path.endswith(".shares_arguments") for each in decorators):
            obj.docstring.value = inspect.getdoc(griffe.dynamic_import(obj.path))
