package dev.gpumon.verdict;

/** A verdict, its reason, and a sentence for a person. */
public record Judgement(Verdict verdict, Reason reason, String message) {
  public boolean illegal() {
    return verdict == Verdict.ILLEGAL;
  }
}
