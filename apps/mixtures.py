from ratescape_explorer.frame import serve_page

serve_page("mixtures")
