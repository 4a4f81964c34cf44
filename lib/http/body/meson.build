ballast_sources += files(
  'chunks.c',
  'coding.c',
  'decoder.c',
  'disk_work.c',
  'form.c',
  'output.c',
  'source_file.c',
  'target_file.c',
  'unnamed_file.c',
  'upload.c',
)
