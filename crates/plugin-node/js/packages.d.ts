// The pinned packages are installed only where dsh runs, so their types are not known here.
declare module '@deepseek-ai/*'
