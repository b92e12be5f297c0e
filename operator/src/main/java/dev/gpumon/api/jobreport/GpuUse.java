package dev.gpumon.api.jobreport;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** What was done with one GPU, or with all of a job's, over some time. */
@JsonInclude(JsonInclude.Include.NON_DEFAULT)
public record GpuUse(
    @JsonPropertyDescription("For how long it was held.") double seconds,
    @JsonPropertyDescription("The same in seconds of a whole card, as the ledger counts them.")
        double gpuSeconds,
    @JsonPropertyDescription("For how long the holder's own processes worked on it.")
        double workSeconds,
    @JsonPropertyDescription("The cards' energy, by the shares held.") double joules,
    @JsonPropertyDescription("How busy it was.") Activity activity,
    @JsonPropertyDescription("The most memory that a poll found in use.") @Nullable Memory peak,
    @JsonPropertyDescription("What hindered it.") @Nullable Hindrance hindrance) {

  public static final GpuUse NONE =
      new GpuUse(0, 0, 0, 0, Activity.NONE, /* peak= */ null, /* hindrance= */ null);

  /** Each figure is absent where it was never measured. */
  public record Activity(
      @JsonPropertyDescription("The holder's own use of its share, from 0 to 1.")
          @Nullable Mean utilization,
      @JsonPropertyDescription("The part of the multiprocessors that was active.")
          @Nullable Mean sm,
      @JsonPropertyDescription("The part of the time with tensor cores active.")
          @Nullable Mean tensor,
      @JsonPropertyDescription("The clock while it worked, in MHz.") @Nullable Mean clock) {
    static final Activity NONE = new Activity(null, null, null, null);

    Activity plus(Activity other) {
      return new Activity(
          Mean.plus(utilization, other.utilization),
          Mean.plus(sm, other.sm),
          Mean.plus(tensor, other.tensor),
          Mean.plus(clock, other.clock));
    }

    Activity rounded() {
      return new Activity(
          Mean.rounded(utilization), Mean.rounded(sm), Mean.rounded(tensor), Mean.rounded(clock));
    }
  }

  public record Memory(
      @JsonPropertyDescription("What the holder's own processes used.") long usedBytes,
      @JsonPropertyDescription("What it was granted.") long grantedBytes) {
    static @Nullable Memory larger(@Nullable Memory one, @Nullable Memory other) {
      return one == null || (other != null && other.usedBytes > one.usedBytes) ? other : one;
    }
  }

  public record Hindrance(
      @JsonPropertyDescription("For how long heat slowed the card.") double heatSeconds,
      @JsonPropertyDescription("For how long a power brake slowed it.") double brakeSeconds,
      @JsonPropertyDescription("Its clock meanwhile, in MHz.") @Nullable Mean slowedClock,
      @JsonPropertyDescription("For how long an illegal process was on it.")
          double intruderSeconds) {
    static final Hindrance NONE = new Hindrance(0, 0, /* slowedClock= */ null, 0);

    @Nullable Hindrance plus(Hindrance other) {
      var sum =
          new Hindrance(
              heatSeconds + other.heatSeconds,
              brakeSeconds + other.brakeSeconds,
              Mean.plus(slowedClock, other.slowedClock),
              intruderSeconds + other.intruderSeconds);
      return sum.equals(NONE) ? null : sum;
    }

    public double slowedSeconds() {
      return Math.max(heatSeconds, brakeSeconds);
    }
  }

  public Hindrance hindered() {
    return requireNonNullElse(hindrance, Hindrance.NONE);
  }

  /** From 0 to 1, or NaN if it was never measured. */
  public double utilization() {
    return activity.utilization() == null ? Double.NaN : activity.utilization().value();
  }

  public double measuredGpuSeconds() {
    return activity.utilization() == null ? 0 : activity.utilization().seconds();
  }

  /** The ledger's idle and underused time together. */
  public double wastedGpuSeconds() {
    return activity.utilization() == null ? 0 : measuredGpuSeconds() - activity.utilization().sum();
  }

  public GpuUse plus(GpuUse other) {
    return new GpuUse(
        seconds + other.seconds,
        gpuSeconds + other.gpuSeconds,
        workSeconds + other.workSeconds,
        joules + other.joules,
        activity.plus(other.activity),
        Memory.larger(peak, other.peak),
        hindered().plus(other.hindered()));
  }

  /** Drops the digits that would only take room when it is stored. */
  public GpuUse rounded() {
    return new GpuUse(
        // A share is the ratio of these two, so they are rounded alike.
        Math.round(seconds * 1e3) / 1e3,
        Math.round(gpuSeconds * 1e3) / 1e3,
        Math.ceil(workSeconds),
        Math.rint(joules),
        activity.rounded(),
        peak,
        hindrance == null
            ? null
            : new Hindrance(
                Math.rint(hindrance.heatSeconds()),
                Math.rint(hindrance.brakeSeconds()),
                Mean.rounded(hindrance.slowedClock()),
                Math.rint(hindrance.intruderSeconds())));
  }
}
