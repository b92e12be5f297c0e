package dev.gpumon.verdict;

import org.jspecify.annotations.Nullable;

/**
 * What {@link Judge} decided: a verdict, its reason, and a sentence for a person.
 *
 * @param rule the name of the exemption that decided it, if one did
 */
public record Judgement(Verdict verdict, Reason reason, String message, @Nullable String rule) {

  public Judgement(Verdict verdict, Reason reason, String message) {
    this(verdict, reason, message, null);
  }

  public boolean illegal() {
    return verdict == Verdict.ILLEGAL;
  }
}
