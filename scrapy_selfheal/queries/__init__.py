"""What a spider asks of a page: tracing its queries, and answering broken ones from recipes."""
