#include "runners/config/sweep_options.hpp"

namespace knurl::sweep {

Section describe(KubernetesOptions& options) {
  return {[&options] {
    return Options{
        {"image", &options.image, "As the Dockerfile builds it"},
        {"volume_claim", &options.volume_claim,
         "A PersistentVolumeClaim that every pod can write; by default `knurl-runs`, or none with `run.mirror`"},
        {"mount_path", &options.mount_path, "Where it appears; by default, the folder above `--out`"},
        {"memory", &options.memory, "What each pod requests; by default, what the runs need"},
        {"secret", &options.secret, "A Secret whose keys become environment variables, as for a store's credentials"}};
  }};
}

Section describe(SweepOptions& options) {
  return {[&options] {
    return Options{
        {"sample", &options.sample, "Runs only this many random settings of the grid, each on every seed", at_least(1)},
        {"seed", &options.seed, "Chooses that sample", at_least(0)},
        {"halvings", &options.halvings, "Times that the poorer settings are pruned", at_least(0).up_to(16)},
        {"halving_factor", &options.halving_factor,
         "Each keeps one in this many, and gives them as many times the steps", at_least(2).up_to(16)},
        {"slurm", OpenMap{&options.slurm, nullptr}, "Options of `sbatch`, by their long names"},
        {"kubernetes", describe(options.kubernetes)}};
  }};
}

}  // namespace knurl::sweep
