from urls import post_url

for title, slug in [
    ("Crème brûlée", "creme-brulee"),
    ("Ångström: 10 ideas!", "angstrom-10-ideas"),
    ("Año nuevo", "ano-nuevo"),
]:
    assert post_url(title) == f"/posts/{slug}", post_url(title)
print("Every check has run.")
