ballast_sources += files(
  'address.c',
  'callbacks.c',
  'connect.c',
  'content.c',
  'early.c',
  'early_http2.c',
  'easy.c',
  'method.c',
  'pause.c',
  'refusal.c',
  'steps.c',
  'transfer.c',
)
