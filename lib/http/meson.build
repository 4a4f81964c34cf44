foreach part : ['message', 'body', 'curl', 'fallback', 'client', 'call', 'transfer', 'loop']
  subdir(part)
endforeach
ballast_sources += files('send.c')
