//! Making model files: conversion from safetensors, and quantisation.
