foreach part : ['message', 'body', 'curl', 'fallback', 'client', 'call', 'transfer', 'loop', 'perform']
  subdir(part)
endforeach
ballast_sources += files('send.c')
