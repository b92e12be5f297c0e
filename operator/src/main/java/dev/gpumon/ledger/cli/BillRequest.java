package dev.gpumon.ledger.cli;

import dev.gpumon.api.settings.Prices;
import dev.gpumon.ledger.BillingPeriod;
import dev.gpumon.ledger.Statement;

/**
 * What the user asks of {@code gpumon usage}, checked.
 *
 * @param overrides prices that are used in place of the stored ones
 */
record BillRequest(
    BillingPeriod period, Statement.Selection selection, Prices overrides, boolean spread) {}
