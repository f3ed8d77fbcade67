/** Turns a command such as `scale` into a strategic patch of a kind's manifest. */
export type Edits = Record<string, unknown>;
