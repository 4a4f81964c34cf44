ballast_sources += files(
  'callbacks.c',
  'connect.c',
  'content.c',
  'early.c',
  'easy.c',
  'method.c',
  'refusal.c',
  'transfer.c',
)
