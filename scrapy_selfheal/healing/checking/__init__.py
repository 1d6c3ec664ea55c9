"""This package judges what a spider makes of a site today, by what holds on any day."""
