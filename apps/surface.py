from ratescape_explorer.shell.frame import serve_page

serve_page("surface")
