package dev.gpumon.e2e.standin;

import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;

/** Starts the watches of the stand-ins, which must outlive a restart of the API server. */
final class Informers {
  private Informers() {}

  static <T> SharedIndexInformer<T> start(Informable<T> source, Runnable onChange) {
    SharedIndexInformer<T> informer = source.runnableInformer(0);
    informer.exceptionHandler((started, failure) -> true);
    informer.addEventHandler(
        new ResourceEventHandler<T>() {
          @Override
          public void onAdd(T added) {
            onChange.run();
          }

          @Override
          public void onUpdate(T before, T after) {
            onChange.run();
          }

          @Override
          public void onDelete(T deleted, boolean stateUnknown) {
            onChange.run();
          }
        });
    return informer.run();
  }
}
