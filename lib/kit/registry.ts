export type Registry = object;
