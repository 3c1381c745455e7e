authors:
  - The sratlas maintainers
email: # Fill this in before you submit it.
name: sratlas
description: |
  The FormulaRegressor of sratlas, at its defaults. It searches for a front of formulas, from short
  to accurate, and chooses one by description length.
url: # Fill this in with the repository that install.sh installs from.
