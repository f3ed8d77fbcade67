export class GoogleError extends Error {
  override name = 'GoogleError';
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}
