package dev.gpumon.illegal.agent;

import dev.gpumon.node.JudgedProcess;
import dev.gpumon.verdict.Device;

/** Identifies one process on one device from poll to poll, also when PIDs are reused. */
record ProcessKey(int pid, long startTime, Device device) {
  static ProcessKey of(JudgedProcess judged) {
    return new ProcessKey(judged.process().pid(), judged.startTime(), judged.process().device());
  }
}
