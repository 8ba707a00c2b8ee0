from cvxreg.cli import main

main()
