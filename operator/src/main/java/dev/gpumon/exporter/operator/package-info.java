/**
 * The operator's part that gives NVIDIA's dcgm-exporter its metrics file, a CSV. One wrong row can
 * make the exporter exit, or fail every scrape while its pod stays Ready. So a new CSV is rolled
 * out on trial, and is rolled back if it breaks an exporter that worked. docs/reference/exporter.md
 * describes this for users.
 *
 * <p>These words are used throughout:
 *
 * <ul>
 *   <li>A <b>revision</b> is one text of the CSV. It is stored in a <b>hashed ConfigMap</b>, whose
 *       name has a hash of that text. The ConfigMap's annotations hold the revision's <b>phase</b>.
 *   <li>A revision is <b>deployed</b> when a new exporter pod would get it. In the mode Managed, we
 *       deploy it by writing its ConfigMap's name into one field of the ClusterPolicy, and the GPU
 *       Operator then restarts the pods. In the mode ConfigMapOnly, the user names the <b>fixed
 *       ConfigMap</b> there once; we copy the revision into it, and restart the pods ourselves.
 *   <li>A revision is <b>on trial</b> until it has served real scrapes. The agent on each node
 *       makes those scrapes, and puts the result in its report.
 *   <li>The <b>ignored nodes</b> of a trial had a broken exporter before it began, so their
 *       failures do not count against the revision.
 *   <li>The <b>retry key</b> is the exporter's image together with the resource's retry annotation.
 *       A revision that failed is tried again only when this key changes.
 * </ul>
 *
 * <p>One pass of {@code ExporterPart} goes like this. Steps 2 to 5 are pure, and are led by {@code
 * ExporterPlanner} and {@code RolloutPlanner}.
 *
 * <ol>
 *   <li>{@code ExporterStateReader} reads the cluster into an {@code ExporterState}.
 *   <li>{@code RolloutContext} works out the stored revisions, the history of the ClusterPolicy's
 *       field, and how each node's exporter is doing.
 *   <li>{@code RevisionCandidates} lists what the exporter could run, best first: the CSV that the
 *       spec asks for, and then earlier ones that worked.
 *   <li>{@code Transitions} moves each candidate to its next phase, and {@code RevisionChoice}
 *       takes the first that has not failed. A rollback is simply the choice of a later candidate.
 *   <li>{@code RolloutSteps} turns the choice into ordered writes, and {@code ExporterStatus} into
 *       conditions.
 * </ol>
 *
 * <p>The whole state of a rollout is stored in the cluster, so the operator can stop after any
 * write, and the next one continues from there.
 */
package dev.gpumon.exporter.operator;
