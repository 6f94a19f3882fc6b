/* Hidden visibility does not reach what is linked in from elsewhere, such as CUDA's runtime. */
{
  global: vlx_*;
  local: *;
};
