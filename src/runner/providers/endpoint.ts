/** Where requests for one model go. */
export interface Endpoint {
  provider: string;
  modelId: string;
  baseUrl: string;
  apiKey?: string;
  apiKeyEnv?: string;
  idleMs: number;
}
