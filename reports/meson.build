sources += files(
  'baseline.c',
  'describe.c',
  'exhibit.c',
  'findings.c',
  'html.c',
  'json_read.c',
  'json_write.c',
  'junit.c',
  'known_failures.c',
  'markdown.c',
  'merge.c',
  'reason.c',
  'result.c',
  'terminal.c',
)

# The HTML report's style and script, as C strings. A '?' is escaped because '??' would start a trigraph.
page_assets = configuration_data()
foreach macro, names : {
  'PAGE_STYLE': ['page.css'],
  'PAGE_SCRIPT': ['elements.js', 'charts.js', 'case.js', 'page.js'],
}
  text = ''
  foreach name : names
    text += import('fs').read('page' / name)
  endforeach
  foreach special, escaped : {'\\': '\\\\', '"': '\\"', '?': '\\?', '\n': '\\n'}
    text = text.replace(special, escaped)
  endforeach
  page_assets.set(macro, '"' + text + '"')
endforeach
configure_file(output: 'page_assets.h', configuration: page_assets)
