package dev.gpumon.reconcile;

import dev.gpumon.fleet.StoredGpuMonitoring;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/** A part whose behaviour a test sets, and may change while the part runs. */
public final class FakePart implements Part {
  private final String name;
  private final Schedule schedule;
  public volatile Supplier<PartReport> pass = () -> PartReport.EMPTY;
  public volatile Supplier<Cleanup> cleanup = () -> Cleanup.DONE;
  public List<String> conditions = List.of();
  public List<String> optionalConditions = List.of();
  public boolean blocksDeletion;
  public final AtomicInteger passes = new AtomicInteger();

  public FakePart(String name, Schedule schedule) {
    this.name = name;
    this.schedule = schedule;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Schedule schedule() {
    return schedule;
  }

  @Override
  public List<String> conditions() {
    return conditions;
  }

  @Override
  public List<String> optionalConditions() {
    return optionalConditions;
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    passes.incrementAndGet();
    return pass.get();
  }

  @Override
  public Cleanup cleanUp(StoredGpuMonitoring resource) {
    return cleanup.get();
  }

  @Override
  public boolean blocksDeletion() {
    return blocksDeletion;
  }
}
