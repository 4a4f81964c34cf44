# Settings for retuned.c. Edit them while it runs.
defaults:
  preset: internal

dependencies:
  stock:
    url: http://127.0.0.1:8081
    fallback_body: '{"in_stock": null}'
    max_retries: 2
