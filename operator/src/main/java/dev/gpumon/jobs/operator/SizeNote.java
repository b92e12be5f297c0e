package dev.gpumon.jobs.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.jobreport.GpuUse;
import dev.gpumon.api.jobreport.JobDay;
import dev.gpumon.api.jobreport.JobStatus.Note;
import dev.gpumon.api.jobreport.Mean;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.jobs.JobWords;
import dev.gpumon.jobs.RankList;
import dev.gpumon.jobs.Threshold;
import java.math.BigDecimal;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Says whether a job that used little of a whole GPU would have fitted on something smaller. Pure.
 */
final class SizeNote {
  private SizeNote() {}

  static Optional<Note> of(JobDay job, List<GpuOffer> offers, Prices prices) {
    GpuUse.Memory peak = job.use().peak();
    if (peak == null || peak.usedBytes() == 0 || !usedLittleOfOneCard(job)) {
      return Optional.empty();
    }
    String used =
        "It kept its GPU %s busy, and used at most %s of memory."
            .formatted(Cells.percent(job.use().utilization()), JobWords.memory(peak));
    if (job.extent().modelServer() || mayBeTakenAhead(peak)) {
      return Optional.of(
          new Note(
              "LittleUsed",
              used
                  + " Programs such as vLLM and JAX reserve that much in advance, so its real need"
                  + " is not known.",
              "Give it more work at a time, or lower the memory that it reserves and look at its"
                  + " next report."));
    }
    return offers.stream()
        .filter(
            offer ->
                fits(job, peak, offer)
                    && saving(job, offer, prices).filter(amount -> amount.signum() <= 0).isEmpty())
        .min(
            Comparator.comparing(
                    (GpuOffer offer) -> saving(job, offer, prices).orElse(BigDecimal.ZERO).negate())
                .thenComparingLong(GpuOffer::memoryBytes)
                .thenComparing(GpuOffer::toString))
        .map(
            offer ->
                new Note(
                    "WouldHaveFitted",
                    used
                        + " It would have fitted on "
                        + offer.describe()
                        + ", which this cluster offers."
                        + savingSentence(job, offer, prices),
                    "Ask for "
                        + offer.describe()
                        + " in its next run, and compare the speed: a smaller GPU can be slower."));
  }

  /** Each replica of a server stands alone. The ranks of any other job work together. */
  private static boolean usedLittleOfOneCard(JobDay job) {
    JobDay.Extent extent = job.extent();
    boolean oneCard = extent.podGpus() == 1 && (extent.server() || extent.gpus() == 1);
    boolean longEnough =
        Threshold.SMALL_JOB_TIME.liesBetween(job.times().from(), job.times().until());
    boolean known = job.use().workSeconds() > 0 && RankList.isMeasured(job.use());
    return oneCard
        && longEnough
        && known
        && job.use().utilization() <= Threshold.SMALL_JOB_UTILIZATION.value();
  }

  private static boolean mayBeTakenAhead(GpuUse.Memory peak) {
    double part = (double) peak.usedBytes() / (double) peak.grantedBytes();
    return part >= Threshold.AHEAD_MEMORY_FROM.value()
        || (part >= Threshold.JAX_MEMORY_FROM.value() && part <= Threshold.JAX_MEMORY_TO.value());
  }

  /** Utilization is time and not width, so the active multiprocessors are the better guide. */
  private static boolean fits(JobDay job, GpuUse.Memory peak, GpuOffer offer) {
    Mean sm = job.use().activity().sm();
    double activity = sm == null ? job.use().utilization() : sm.value();
    double headroom = Threshold.HEADROOM.value();
    return (double) offer.memoryBytes() * headroom < (double) peak.grantedBytes()
        && (double) offer.memoryBytes() >= (double) peak.usedBytes() * headroom
        && offer.fraction() >= activity * headroom;
  }

  private static Optional<BigDecimal> saving(JobDay job, GpuOffer offer, Prices prices) {
    JobDay.Cost cost = job.cost();
    BigDecimal hours = BigDecimal.valueOf(job.use().gpuSeconds() / 3600 * offer.fraction());
    return cost == null
        ? Optional.empty()
        : prices
            .forCard(offer.model(), offer.pool())
            .map(price -> cost.value().subtract(price.multiply(hours)));
  }

  private static String savingSentence(JobDay job, GpuOffer offer, Prices prices) {
    Optional<String> saved =
        saving(job, offer, prices)
            .map(amount -> JobWords.money(amount, requireNonNull(job.cost()).currency()));
    if (offer.profile() != null) {
      saved =
          saved.or(
              () ->
                  Optional.of(JobWords.gpuHours(job.use().gpuSeconds() * (1 - offer.fraction()))));
    }
    return saved
        .map(amount -> " At the same speed, that would have saved " + amount + ".")
        .orElse("");
  }
}
