"""The web pages: one router a module. Their templates are in `reports/html`."""
