/** Exit status 2. */
export class UsageError extends Error {}

/** Exit status 1. Whatever there was to say has been printed. */
export class Reported extends Error {}
