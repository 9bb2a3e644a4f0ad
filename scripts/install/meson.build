if meson.can_run_host_binaries()
  custom_target(output: 'vjpcheck.1', command: [find_program('manpage.sh'), vjpcheck], capture: true,
    install: true, install_dir: get_option('mandir') / 'man1')
endif
install_data('completion.bash', rename: 'vjpcheck',
  install_dir: get_option('datadir') / 'bash-completion/completions')

# For a project that has this one as a subproject.
meson.override_find_program('vjpcheck', vjpcheck)
meson.override_dependency('vjpcheck',
  declare_dependency(link_with: libvjpcheck, include_directories: '../../harness'))
