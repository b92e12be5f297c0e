package dev.gpumon.verdict;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.testing.Scene;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The name of a pod's workload, with the labels that each framework gives its pods. */
class WorkloadTest {

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Job/big-node-0                 | jobset.sigs.k8s.io/jobset-name=big                     | JobSet/big
          Job/big-launcher-0             | jobset.sigs.k8s.io/jobset-name=big                     | JobSet/big
          PyTorchJob/bert                | training.kubeflow.org/job-name=bert                    | PyTorchJob/bert
          MPIJob/pi                      | training.kubeflow.org/job-name=pi                      | MPIJob/pi
          Job/pi-launcher                | training.kubeflow.org/job-name=pi                      | MPIJob/pi
          StatefulSet/vllm-1             | leaderworkerset.sigs.k8s.io/name=vllm kueue.x-k8s.io/pod-group-name=g | LeaderWorkerSet/vllm
          RayCluster/tune-x7k2p          | ray.io/cluster=tune-x7k2p                              | RayCluster/tune
          RayCluster/t-raycluster-x7k2p  | ray.io/cluster=t-raycluster-x7k2p                      | RayCluster/t
          RayCluster/my-train            | ray.io/cluster=my-train                                | RayCluster/my-train
          Deployment/m-predictor-00001   | serving.kserve.io/inferenceservice=m serving.knative.dev/service=m-predictor | InferenceService/m
          StatefulSet/l-kserve-mn        | app.kubernetes.io/name=l app.kubernetes.io/part-of=llminferenceservice leaderworkerset.sigs.k8s.io/name=l-kserve-mn | LLMInferenceService/l
          Deployment/api                 | app.kubernetes.io/name=web app.kubernetes.io/part-of=shop | Deployment/api
          Deployment/s-00002-deployment  | serving.knative.dev/service=s serving.knative.dev/configuration=s | KnativeService/s
          Deployment/c-00002-deployment  | serving.knative.dev/configuration=c                    | KnativeConfiguration/c
          Workflow/nightly-1772323200    | workflows.argoproj.io/workflow=nightly-1772323200      | CronWorkflow/nightly
          Workflow/once-2026030112       | workflows.argoproj.io/workflow=once-2026030112         | Workflow/once-2026030112
          Job/gang                       | volcano.sh/job-name=gang                               | VolcanoJob/gang
          Pod/worker-3                   | kueue.x-k8s.io/pod-group-name=group                    | PodGroup/group
          StatefulSet/db                 | kueue.x-k8s.io/pod-group-name=db-abcde                 | StatefulSet/db
          Pod/etl-1-driver               | sparkoperator.k8s.io/scheduled-app-name=etl sparkoperator.k8s.io/app-name=etl-1 | ScheduledSparkApplication/etl
          Pod/etl-driver                 | sparkoperator.k8s.io/app-name=etl spark-app-name=x     | SparkApplication/etl
          Pod/pi-driver                  | spark-app-name=pi                                      | SparkApplication/pi
          StatefulSet/lab                | notebook-name=lab                                      | Notebook/lab
          StatefulSet/ws-lab-abcde       | notebooks.kubeflow.org/workspace-name=lab              | Workspace/lab
          Pod/jupyter-u1                 | hub.jupyter.org/username=u1                            | JupyterHub/u1
          Job/backup-29538720            | a=b                                                    | CronJob/backup
          Job/train-20260301             | a=b                                                    | Job/train-20260301
          Pod/x-29538720                 | a=b                                                    | Pod/x-29538720
          Job/empty                      | jobset.sigs.k8s.io/jobset-name=                        | Job/empty
          """)
  void aFrameworksLabelsComeBeforeTheOwner(String owner, String labels, String expected) {
    assertThat(Workload.of(pod(owner, labels)).id()).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({"Job/big-node-0, exempt", "JobSet/big, illegal"})
  void anExemptionGoesByTheOwnerAndNeverByAFrameworksLabel(
      String workload, String verdict, @TempDir Path dir) {
    Scene scene =
        new Scene(dir)
            .spec(
                "{illegalProcesses: {exemptions: [{name: a, pod: {namespace: ml, workload: "
                    + workload
                    + "}}]}}")
            .pod(
                "a",
                "{metadata: {labels: {jobset.sigs.k8s.io/jobset-name: big}, ownerReferences:"
                    + " [{kind: Job, name: big-node-0}]}, spec: {containers: [{name: main}]}}")
            .process(0, Scene.cgroup("a", "main"));

    assertThat(scene.scan().field("verdict")).containsExactly(verdict);
  }

  private static PodFacts pod(String owner, String labels) {
    Map<String, String> map =
        Stream.of(labels.split(" "))
            .map(each -> each.split("=", 2))
            .collect(toMap(each -> each[0], each -> each[1]));
    String[] kindAndName = owner.split("/", 2);
    return new PodFacts("uid", "ml", "pod", map, kindAndName[0], kindAndName[1], false, List.of());
  }
}
