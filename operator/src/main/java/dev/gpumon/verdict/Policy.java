package dev.gpumon.verdict;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The user's part in a verdict.
 *
 * @param stackNamespace where NVIDIA's GPU Operator runs its components, if known
 */
public record Policy(
    List<Exemption> exemptions, boolean flagSlurmJobs, @Nullable String stackNamespace) {}
