"""This package is `fix`, which has a coding agent mend a spider in a copy of the project, and judges the result."""
