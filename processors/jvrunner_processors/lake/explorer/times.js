// Times are epoch milliseconds, and are shown in UTC.

export const UNITS = { w: 604_800_000, d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
/** Intervals count from here. The epoch was a Thursday. */
export const MONDAY = Date.UTC(1970, 0, 5);

/** The milliseconds of an interval like 15m. */
export const lengthOf = (interval) => (interval ? parseInt(interval) * UNITS[interval.replace(/\d+/, "")] : 0);

export const roundDown = (time, step) => MONDAY + step * Math.floor((time - MONDAY) / step);
export const roundUp = (time, step) => MONDAY + step * Math.ceil((time - MONDAY) / step);

/** Like 2013-02-01T06:00:00.000. */
export const isoTime = (time) => new Date(time).toISOString().slice(0, -1);
export const shownTime = (time) => isoTime(time).replace("T", " ").replace(/\.000$/, "");
