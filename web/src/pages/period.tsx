// The choice of a period, and the report for it.

import { useState } from "preact/hooks";
import { get, withQuery } from "../api";
import { useAnswer } from "../hooks";
import { Choice } from "../parts/basics";
import type { Report } from "../types";
import { DAY_MS } from "../words";

const DAYS = { Day: 1, Week: 7, Month: 30, Quarter: 91, Year: 365 };
type Period = keyof typeof DAYS;

export function useReport(by?: string) {
  const [period, setPeriod] = useState<Period>("Month");
  const spanMs = DAYS[period] * DAY_MS;
  const ask = () =>
    get<Report>(
      withQuery("/v1/report", {
        from: new Date(Date.now() - spanMs).toISOString(),
        by,
        utc_offset_s: -60 * new Date().getTimezoneOffset(),
      }),
    );
  return {
    report: useAnswer(`${period} ${by}`, ask, 60_000),
    spanMs,
    chooser: (
      <Choice
        label="The last"
        options={Object.keys(DAYS) as Period[]}
        value={period}
        onChange={setPeriod}
      />
    ),
  };
}
