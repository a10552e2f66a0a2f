project('sonde', 'c',
  version: '0.1.0',
  license: 'MIT OR Apache-2.0',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu17', 'warning_level=2', 'optimization=2', 'debug=true'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-DSONDE_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-fno-strict-aliasing', '-Wshadow', '-Wformat=2', '-Wno-format-nonliteral', '-Wvla',
    '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wno-missing-field-initializers'),
  language: 'c')

libraries = [
  dependency('threads'),
  dependency('libbpf', version: '>=1.0'),
  dependency('libdeflate'),
  dependency('liblzma'),
  dependency('libzstd'),
  dependency('sqlite3'),
  dependency('zlib'),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h'),
  cc.find_library('m'),
]
cc.has_header('xxhash.h', required: true)
cc.has_header('dwarf.h', required: true)
# These are loaded at run time.
cc.has_header('curl/curl.h', required: true)
cc.has_header('elfutils/debuginfod.h', required: true)
cc.has_header('microhttpd.h', required: true)

embed = find_program('scripts/embed')
subdir('lib')
sources = []
subdir('src')
core = declare_dependency(
  link_with: static_library('core', sources, include_directories: ['src', 'lib'],
    dependencies: libraries),
  include_directories: ['src', 'lib'],
  dependencies: libraries)
sonde = executable('sonde', 'src/cli/main.c', dependencies: core, install: true)

cmocka = dependency('cmocka', required: get_option('tests'))
# The judge of our unwind tables.
libdw = dependency('libdw', required: get_option('tests'))
if cmocka.found() and libdw.found()
  subdir('tests')
endif
