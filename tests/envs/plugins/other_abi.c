/* A plugin for an ABI version that does not exist. */
const void* knurl_env_v2(unsigned index) {
  (void)index;
  return 0;
}
