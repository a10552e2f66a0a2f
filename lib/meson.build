version_script = meson.current_source_dir() / 'libsonde.map'
libsonde = both_libraries('sonde', 'channel.c', 'recording.c', 'spans.c',
  version: '1.0.0',
  gnu_symbol_visibility: 'hidden',
  # Threads call into it when they end, so dlclose must leave it.
  link_args: ['-Wl,--version-script=' + version_script, '-Wl,-z,nodelete', '-Wl,-z,now'],
  link_depends: version_script,
  dependencies: dependency('threads'),
  # It goes into programs that have no sanitizer.
  override_options: ['b_sanitize=none'],
  install: true)
install_headers('sonde.h')
configure_file(input: 'sonde.pc.in', output: 'sonde.pc',
  configuration: {
    'PREFIX': get_option('prefix'),
    'LIBDIR': get_option('prefix') / get_option('libdir'),
    'VERSION': meson.project_version()},
  install_dir: get_option('libdir') / 'pkgconfig')
subdir('heap')
