"""This package traces what a spider asks of a page, and answers its broken queries from recipes."""
