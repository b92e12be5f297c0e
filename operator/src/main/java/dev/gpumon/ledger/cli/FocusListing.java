package dev.gpumon.ledger.cli;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.ledger.Grouping;
import dev.gpumon.ledger.Grouping.By;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.Rate;
import dev.gpumon.ledger.Statement;
import dev.gpumon.ledger.Statement.Line;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Prints {@code gpumon usage -o focus}: a CSV in version 1.2 of the FinOps Open Cost and Usage
 * Specification, with a row for each row of each day. FOCUS allows no cost to be null, so hours
 * without a price are left out.
 */
final class FocusListing implements UsageOutput {

  private static final String SERVICE = "GPU capacity";
  private static final String UNIT = "GPU-Hours";

  /** A line of one day and one rate. */
  private record Charge(Line line, LocalDate day, Rate rate) {

    UsageRow row() {
      return line.usage().seconds();
    }

    BigDecimal hours() {
      return PricedUsage.hours(row().capacity());
    }

    /** The specification wants the product of the printed figures, to the last digit. */
    BigDecimal cost() {
      return hours().multiply(requireNonNull(rate.perHour()));
    }
  }

  private final Statement statement;

  /** {@code labelKeys} are all that the days have. */
  FocusListing(Statement.Selection selection, List<String> labelKeys) {
    Stream<Grouping> byNames =
        Grouping.of(By.DAY, By.CLUSTER, By.TEAM, By.NAMESPACE, By.WORKLOAD, By.MODEL, By.POOL)
            .stream();
    statement =
        new Statement(
            Stream.concat(byNames, labelKeys.stream().map(Grouping::byLabel)).toList(), selection);
  }

  @Override
  public List<Statement> statements() {
    return List.of(statement);
  }

  @Override
  public void print(Output output, Bill bill) {
    List<Charge> charges =
        statement.lines().stream()
            .filter(line -> line.usage().pricedSeconds() > 0)
            .map(
                line -> new Charge(line, LocalDate.parse(line.names().get(0)), line.rates().get(0)))
            .toList();
    var columns = new Columns<Charge>();
    addBilling(columns);
    addCharge(columns);
    addResource(columns);
    addOurs(columns, bill);
    output.printRows(columns, charges);
  }

  /** The cluster bills its own teams, so it is the account, the provider and the issuer. */
  private static void addBilling(Columns<Charge> columns) {
    for (String name :
        List.of(
            "BillingAccountId",
            "BillingAccountName",
            "InvoiceIssuerName",
            "ProviderName",
            "PublisherName")) {
      columns.addField(name, charge -> charge.rate().cluster());
    }
    columns.addField("BillingCurrency", charge -> charge.line().currency());
    columns.addField(
        "BillingPeriodStart", charge -> LedgerTime.startOf(charge.day().withDayOfMonth(1)));
    columns.addField(
        "BillingPeriodEnd",
        charge -> LedgerTime.startOf(charge.day().withDayOfMonth(1).plusMonths(1)));
    columns.addField("InvoiceId", charge -> null);
    columns.addField("SubAccountId", charge -> charge.row().team());
    columns.addField("SubAccountName", charge -> charge.row().team());
  }

  private static void addCharge(Columns<Charge> columns) {
    columns.addField("ChargePeriodStart", charge -> LedgerTime.startOf(charge.day()));
    columns.addField("ChargePeriodEnd", charge -> LedgerTime.endOf(charge.day()));
    columns.addField("ChargeCategory", charge -> "Usage");
    columns.addField("ChargeClass", charge -> null);
    columns.addField("ChargeFrequency", charge -> "Usage-Based");
    columns.addField(
        "ChargeDescription",
        charge ->
            StringUtils.capitalize(Cells.lower(charge.line().state()))
                + " hours of "
                + charge.rate().card());
    for (String name : List.of("BilledCost", "EffectiveCost", "ListCost", "ContractedCost")) {
      columns.addField(name, Charge::cost);
    }
    for (String name : List.of("ListUnitPrice", "ContractedUnitPrice")) {
      columns.addField(name, charge -> withDecimals(requireNonNull(charge.rate().perHour())));
    }
    for (String prefix : List.of("Pricing", "Consumed")) {
      columns.addField(prefix + "Quantity", Charge::hours);
      columns.addField(prefix + "Unit", charge -> UNIT);
    }
    columns.addField("PricingCategory", charge -> "Standard");
  }

  /** A reader that guesses types must not take a column of whole prices for integers. */
  private static BigDecimal withDecimals(BigDecimal price) {
    return price.setScale(Math.max(PricedUsage.CENTS, price.scale()), RoundingMode.UNNECESSARY);
  }

  private static void addResource(Columns<Charge> columns) {
    columns.addField("ServiceCategory", charge -> "Compute");
    columns.addField("ServiceSubcategory", charge -> "Containers");
    columns.addField("ServiceName", charge -> SERVICE);
    columns.addField("SkuMeter", charge -> "GPU Usage");
    columns.addField("SkuPriceDetails", charge -> null);
    columns.addField("SkuId", charge -> charge.rate().model());
    columns.addField(
        "SkuPriceId",
        charge ->
            charge.rate().card()
                + " at "
                + charge.rate().perHour()
                + " "
                + charge.line().currency());
    columns.addField(
        "ResourceId",
        ofWorkload(
            charge ->
                String.join(
                    "/",
                    charge.rate().cluster(),
                    charge.row().namespace(),
                    charge.row().workload())));
    columns.addField(
        "ResourceName",
        ofWorkload(charge -> StringUtils.substringAfter(charge.row().workload(), '/')));
    columns.addField(
        "ResourceType",
        ofWorkload(charge -> StringUtils.substringBefore(charge.row().workload(), '/')));
    columns.addField("Tags", FocusListing::tags);
  }

  /** Null for hours that are no single workload's. */
  private static Function<Charge, @Nullable Object> ofWorkload(Function<Charge, String> value) {
    return charge -> charge.row().workload().contains("/") ? value.apply(charge) : null;
  }

  private static @Nullable String tags(Charge charge) {
    Map<String, String> labels = new TreeMap<>(charge.row().key().labels());
    return labels.isEmpty() ? null : Kube.SERIALIZATION.asJson(labels);
  }

  /** The specification leaves columns that start with x_ to the provider. */
  private static void addOurs(Columns<Charge> columns, Bill bill) {
    columns.addField("x_State", charge -> Cells.lower(charge.line().state()));
    columns.addField("x_Namespace", charge -> charge.row().namespace());
    columns.addField("x_Pool", charge -> charge.row().pool());
    columns.addField("x_UsedHours", charge -> PricedUsage.hours(charge.row().used()));
    columns.addField("x_UnderusedHours", charge -> PricedUsage.hours(charge.row().underused()));
    columns.addField("x_IdleHours", charge -> PricedUsage.hours(charge.row().idle()));
    columns.addField("x_UnmeasuredHours", charge -> PricedUsage.hours(charge.row().unmeasured()));
    columns.addField("x_Complete", charge -> bill.complete());
    if (bill.spread()) {
      columns.addField(
          "x_SpreadCost", charge -> PricedUsage.toMoney(charge.line().spreadPrice(), 6));
    }
  }
}
