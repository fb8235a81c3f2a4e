"""The conditional inference engine: the independence test, trees and forests."""
