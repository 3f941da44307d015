"""The page and the figures.

`layout`, `shapes`, `groups` and `timing` work out what is drawn, and `scene` joins them. `figures`
draws it with Matplotlib, and `page` hands it to the scripts in `assets`, which draw it with Plotly.
`responses` does the same for a `timing` result, and `document` writes either kind of page.
"""
