"""HTML for the server's pages and for `report.html`: templates, and the views that fill them."""
