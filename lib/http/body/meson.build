ballast_sources += files(
  'chunks.c',
  'coding.c',
  'decoder.c',
  'disk_work.c',
  'output.c',
  'target_file.c',
  'unnamed_file.c',
  'upload.c',
)
