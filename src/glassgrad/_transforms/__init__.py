"""Interceptors that change what ops compute."""
