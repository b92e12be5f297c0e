/**
 * The health checks that the agent runs on its node. Each check is one class, named after its
 * constant in {@code HealthSpec.Check}.
 *
 * <p>To add a check:
 *
 * <ol>
 *   <li>Add its name to {@code HealthSpec.Check}, so that users can disable it.
 *   <li>If it needs a new reading of the GPU, add that to {@code Vitals}, and read it in {@code
 *       VitalsReader} and {@code AmdSource}. Add the NVML function to the stand-in, fake_nvml.c in
 *       e2e.
 *   <li>Write a class here. Extend {@link PerGpuCheck} for a result for each GPU; {@link EccCheck}
 *       is a short example. Otherwise implement {@link NodeCheck}, as {@link LoggedInUsersCheck}
 *       does.
 *   <li>Add one line to {@link NodeChecks}, and a row to the table in docs/reference/health.md.
 *   <li>Add it to the lists of checks in {@code HealthTest} and e2e's {@code StandaloneTest}, and
 *       run e2e/generate.
 * </ol>
 *
 * <p>The node's report, the metric gpumon_health_check, the alert, the dashboard and the Zabbix
 * template then show the check by themselves. A failed check does not cordon the node. Only a fault
 * does: see {@code Symptom} in the package faults.
 */
package dev.gpumon.health.agent.checks;
