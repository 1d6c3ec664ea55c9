"""This package proposes recipes by looking for known values in new markup."""
