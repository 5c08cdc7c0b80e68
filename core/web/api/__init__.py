"""The functions behind the routes, a module for each page. routes.py lists them."""
