// What Crewdeck's extension uses of the module that Copilot CLI gives it.
declare module "@github/copilot-sdk/extension" {
  export function joinSession(): Promise<{
    sessionId: string;
    send(message: { prompt: string }): Promise<unknown>;
  }>;
}
